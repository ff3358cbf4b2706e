import subprocess
import sys

PROGRAM = """
import sys

class NoTorch:
    def find_spec(name, path, target=None):
        if name == "torch":
            raise ModuleNotFoundError("No module named 'torch'")

sys.meta_path.insert(0, NoTorch)
import milrun
from milrun.methods.neural import METHODS

def refusal(call):
    try:
        call()
    except milrun.MilrunError as error:
        return error

for method_id in METHODS:
    print(refusal(lambda: milrun.make_method(method_id, hidden=[8, 0])))
    print(refusal(lambda: milrun.make_method(method_id, hidden=[8]).fit([[["never read"]]], None)))
"""


def test_parameters_are_checked_and_a_fit_gives_the_install_command():
    lines = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True
    ).stdout.splitlines()
    assert len(lines) == 10
    assert all("hidden must be a list of whole numbers" in line for line in lines[::2])
    assert all("-m pip install 'torch>=" in line for line in lines[1::2])
