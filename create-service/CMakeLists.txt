# The `edgelink` program.
