from pyhdfs_lite.cli import main

main()
