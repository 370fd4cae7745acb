import re

from milestones import *

CMSSW_DEVEL_BRANCH = "CMSSW_15_1_X"
RELEASE_BRANCH_MILESTONE["master"] = RELEASE_BRANCH_MILESTONE[CMSSW_DEVEL_BRANCH]


def first_match(patterns, branch):
    if branch in patterns:
        return branch
    for pattern in patterns:
        if re.match(pattern, branch):
            return pattern


def get_release_managers(branch):
    return RELEASE_MANAGERS.get(first_match(RELEASE_MANAGERS, branch), [])


def is_closed_branch(branch):
    return first_match(RELEASE_BRANCH_CLOSED, branch) is not None
