install_data('local.sh', 'setup.sh', 'single.sbatch', 'array.sbatch', 'requeue.sbatch',
             install_dir: get_option('datadir') / 'slabmill' / 'jobs')
