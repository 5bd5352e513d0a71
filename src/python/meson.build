python = import('python').find_installation(pure: false)
install_subdir('slabmill', exclude_directories: '__pycache__',
               install_dir: python.get_install_dir(), install_tag: 'python-runtime')
