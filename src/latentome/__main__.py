from latentome.cli import main

main()
