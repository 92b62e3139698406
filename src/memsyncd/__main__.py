import sys


def main() -> None:
    # Hooks run on every prompt, so they do not wait for the command line's imports.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from memsyncd.agent.hook import main as run
    else:
        from memsyncd.cli.main import main as run
    run()


if __name__ == "__main__":
    main()
