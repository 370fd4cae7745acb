from os.path import abspath, dirname

CONFIG_DIR = dirname(abspath(__file__))
CMSBUILD_USER = "lab-bot"
GH_REPO_ORGANIZATION = "laser-lab"
GH_REPO_NAME = "pulse-check"
JENKINS_SLAVE_LABEL = "lab && amd64"


def file2Package(path):
    return GH_REPO_NAME
