top = "/".join(__file__.split("/")[:-4])
exec(open(top + "/repo_config.py").read())

CONFIG_DIR = top
NONBLOCKING_LABELS = True
