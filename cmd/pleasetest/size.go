package main

import (
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/config"
)

// byteSize is a flag that is written like a size in the configuration.
type byteSize int64

func (*byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	if *s == 0 {
		return "0" // which help does not show as a default
	}
	return fmt.Sprintf("%gGiB", float64(*s)/(1<<30))
}

func (s *byteSize) Set(written string) error {
	bytes, ok := config.ParseSize(written)
	if !ok {
		return errors.New("write a number above zero with its unit, as in 500MB or 40GiB")
	}
	*s = byteSize(bytes)
	return nil
}
