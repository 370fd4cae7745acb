# The browser that the pages are tested in. Tests start it themselves. Without a font, text would take no room.

apt_install chromium fonts-dejavu-core
chromium --version
