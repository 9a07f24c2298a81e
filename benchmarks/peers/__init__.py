"""The same work done with other tools, each as a program of its own."""
