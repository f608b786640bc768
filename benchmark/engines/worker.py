"""A worker process: a pickled function and job come on standard input; what it yields goes back."""

import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a method prints must not mix with the replies
    # On Windows a library that inspects standard input as it loads would wait behind `listen`.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)  # the pipe closes when the parent ends, however it ends

    def send(message: Any) -> None:
        try:
            pickle.dump(message, replies)
            replies.flush()
        except BrokenPipeError:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        work, job = pickle.loads(inbox.get())
        for message in work(job):
            sys.stdout.flush()
            send(message)


if __name__ == "__main__":
    main()
