"""The command line. Modules here import the library only inside `run`, so that help is instant."""
