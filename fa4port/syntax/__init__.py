"""C++ and CUDA source as tokens, with just enough structure to find where to edit."""
