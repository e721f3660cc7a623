// Stands for a server.
