install_data('convbias-from-onnx', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
# The script looks for its parts here, from wherever it is.
install_subdir('from_onnx', install_dir: get_option('bindir') / '../share/convbias', exclude_directories: '__pycache__')
