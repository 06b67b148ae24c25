PATIENCE = 900  # seconds. It only ends a hang: no test waits it out, and a first render may have to compile.
