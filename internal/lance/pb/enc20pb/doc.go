// Package enc20pb holds the page encodings of file version 2.0.
package enc20pb
