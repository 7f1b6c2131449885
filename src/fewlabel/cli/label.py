"""`fewlabel label`."""

import sys
import webbrowser
from secrets import token_urlsafe
from threading import Thread

from fewlabel.cli.terminal import print_notes, print_result, say
from fewlabel.dataset.dataset import Dataset
from fewlabel.web.app import create_app
from fewlabel.web.server import listen, serve
from fewlabel.workflow.label import Project
from fewlabel.workflow.result import Result


def run_label(project: Project, port: int, open_browser: bool) -> None:
    def write(labeled: Dataset) -> Result:
        print_result(result := project.write(labeled), project.out)
        return result

    with listen(port) as listener, project.labelling(notes := list[str]()) as labelling:
        print_notes(notes)
        token = token_urlsafe()
        link = "http://{}:{}/?token={}".format(*listener.getsockname(), token)
        say(f"Label at {link}", "bold")
        say(f"Each label is saved at once, in {project.log_file}. Press Ctrl-C to stop.")
        if open_browser and sys.stdout.isatty():
            Thread(target=webbrowser.open, args=[link], daemon=True).start()
        serve(create_app(labelling, token, write, project.out), listener)
    log = project.log_file
    say(f"Stopped. Run the same command to carry on, or give --labels {log} to `fewlabel fit`.")
