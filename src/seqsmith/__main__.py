from seqsmith.cli.app import main

main()
