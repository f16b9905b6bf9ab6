from streetpanel.cli import main

main()
