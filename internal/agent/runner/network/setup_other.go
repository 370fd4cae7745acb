//go:build !linux

package network

import "errors"

func (*Network) setUp(Owner) error { return errors.New("a network for each job needs Linux") }
