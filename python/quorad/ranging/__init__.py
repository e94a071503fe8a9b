"""What a range radar is, and the frames and maps that its sweeps give."""
