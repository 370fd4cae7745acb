# A runner does without it. Tests use it as a job and a developer would.

apt_install git-lfs
