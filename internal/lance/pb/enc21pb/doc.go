// Package enc21pb holds the page layouts and codecs of file versions 2.1 and 2.2.
package enc21pb
