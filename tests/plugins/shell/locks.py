"""A child shows that it lives by holding a lock, since its pid means nothing outside its sandbox."""

import fcntl

DETACHED = (
    "setsid nohup flock held sh -c 'touch ready; sleep 600' >/dev/null 2>&1 & until [ -e ready ]; do sleep .02; done"
)


def is_held(folder):
    with (folder / "held").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        return False
