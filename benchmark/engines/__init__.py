"""Where runs are trained: the scheduler, local workers and Ray."""
