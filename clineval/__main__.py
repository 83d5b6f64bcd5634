from clineval.cli import main

main(prog_name="clineval")
