"""Who may do what. Every login here names a role."""
from categories_map import CMSSW_CATEGORIES, CMSSW_LABELS
from cms_static import GH_CMSSW_ORGANIZATION as home
from releases import SPECIAL_RELEASE_MANAGERS
from repo_config import CMSBUILD_USER

CMSSW_ORP = ["coordinator"]
CMS_SDT = ["externals-signer", "core-signer"]
APPROVE_BUILD_RELEASE = list(set(CMSSW_ORP + SPECIAL_RELEASE_MANAGERS))

merged_by = {"frequent-author": 31, "new-author": 1}
TRIGGER_PR_TESTS = list(
    set(
        ["Tester"]
        + APPROVE_BUILD_RELEASE
        + [login for login in merged_by if merged_by[login] > 10]
    )
)
PR_HOLD_MANAGERS = ["hold-manager"]
CMSSW_ISSUES_TRACKERS = list(set(CMSSW_ORP + ["issue-tracker"]))
EXTERNAL_REPOS = ["example-data", home]
CATS_TO_APPROVE_ON_TEST = ["operations"]

CMSSW_L2 = {
    "core-signer": ["core"],
    "reco-signer": ["reconstruction"],
    "gpu-signer": ["heterogeneous"],
    "tracker-signer": ["trk-dpg"],
    CMSBUILD_USER: ["tests"],
}

for group, extra in ((CMS_SDT, "externals"), (CMSSW_ORP, "orp")):
    for login in group:
        if login not in CMSSW_L2:
            CMSSW_L2[login] = [extra]
        elif not extra in CMSSW_L2[login]:
            CMSSW_L2[login].append(extra)

for login in CMSSW_L2:
    for name in CMSSW_L2[login]:
        if name not in CMSSW_CATEGORIES:
            CMSSW_CATEGORIES[name] = []


def external_to_package(full_name):
    account, name = full_name.split("/", 1)
    return name.replace("-", "/") if account == "example-data" else ""


def get_dpg_pog():
    found = set()
    for names in CMSSW_L2.values():
        for name in names:
            if not name.endswith("-dpg"):
                continue
            found.add(name.split("-")[0])
    return sorted(found)
