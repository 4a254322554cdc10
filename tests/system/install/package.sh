# Go, for the project that the installed package measures.
command -v go >/dev/null || apt_install golang-go
