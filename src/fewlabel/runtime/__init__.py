"""The machine: devices, memory, threads, processes and progress bars."""
