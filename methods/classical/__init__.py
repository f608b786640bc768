"""Methods from before deep learning, on principal components."""
