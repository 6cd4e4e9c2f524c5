custom_target('manual',
  input: [files('../scripts/build/manual.py'), bench_convbias, 'bench_convbias.1.in'],
  output: 'bench_convbias.1',
  command: [python, '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: get_option('mandir') / 'man1',
)
install_subdir('examples', install_dir: get_option('datadir') / 'doc/convbias')
