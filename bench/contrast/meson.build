bench_sources += files(
  'campaign.c', 'contest.c', 'hazards.c', 'lineup.c', 'pool.c', 'row.c', 'schedule.c', 'shrink.c', 'single.c',
)
