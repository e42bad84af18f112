"""An installed copy of the build, and a shell that knows nothing of the checkout."""

import os
import shutil
import subprocess

from harness import BUILD, HANG_SECONDS, ROOT


def make(*arguments, **variables):
    """Never compiles, since other tests are using the build."""
    command = ["make", "--silent", "--old-file=all", f"BUILD={BUILD}", *arguments]
    env = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def install_and_move(folder):
    """Gives the prefix, by way of a link to a path with spaces and a pattern's characters."""
    done = make("install", f"DESTDIR={folder}/it's staged", "PREFIX=/opt/first")
    assert done.returncode == 0, done.stderr
    (folder / "it's staged/opt/first").rename(folder / "moved [here] now")
    (folder / "link").symlink_to("moved [here] now")
    return folder / "link"


def shell(prefix, home, script, *arguments, start=None):
    """Runs bash with the prefix and a compiler on PATH, and gives all that it printed."""
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script, "bash", *arguments],
        cwd=start or home,
        env={
            "HOME": str(home),
            "PREFIX": str(prefix),
            "PATH": f"{prefix}/bin:{os.path.dirname(shutil.which('nvcc'))}:/usr/bin:/bin",
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=HANG_SECONDS,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
