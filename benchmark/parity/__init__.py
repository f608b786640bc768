"""`bench parity`: does this code give the same results as an earlier commit's?"""
