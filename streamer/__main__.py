from streamer.commands import main

main(prog_name="hazecast")
