install_data('convbias-from-onnx', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
# The script looks for its parts here, from wherever it is.
install_subdir('from_onnx', install_dir: get_option('bindir') / '../share/convbias', exclude_directories: '__pycache__')
install_data('convbias-plot', 'convbias-slurm', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
install_data('build/completion.bash',
  rename: 'bench_convbias',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
