// Package pb holds the wire messages of the Lance format, one sub-package per
// area. Only numbers and wire types are Lance's; the definitions cover what
// this module reads or writes. Generated code keeps unknown fields, which is
// how a commit carries over what it does not understand.
//
// Run `make generate` after editing a .proto file.
package pb
