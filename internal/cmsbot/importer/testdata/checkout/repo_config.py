from os.path import abspath, dirname

from cms_static import CMSBUILD_GH_USER, GH_CMSSW_ORGANIZATION, jenkins_at

CONFIG_DIR = dirname(abspath(__file__))
CMSBUILD_USER = CMSBUILD_GH_USER
GH_REPO_ORGANIZATION = GH_CMSSW_ORGANIZATION
JENKINS_SERVER = jenkins_at("ci")
