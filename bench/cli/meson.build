command_sources = files(
  'campaign_options.c', 'case_options.c', 'cases.c', 'compare.c', 'contrast.c', 'deduce.c', 'flags.c',
  'lineup_options.c', 'list.c', 'main.c', 'random_cases.c', 'report.c', 'run.c', 'topology.c', 'tune.c', 'verify.c',
)
