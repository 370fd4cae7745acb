//go:build !linux

package network

import "errors"

func (*Network) setUp() error { return errors.New("a network for each job needs Linux") }
