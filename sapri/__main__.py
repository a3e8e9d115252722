from sapri.cli import main

main()
