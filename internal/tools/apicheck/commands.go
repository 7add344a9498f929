package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// flagLine matches a flag's short name, its name and the placeholder for its value.
var flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)

// commandLines returns a line for each command and flag that --help shows.
func commandLines(bin string, programs []string) (lines []string, _ error) {
	for _, program := range programs {
		for queue := []string{program}; len(queue) > 0; queue = queue[1:] {
			command := queue[0]
			help, err := exec.Command(filepath.Join(bin, program), append(strings.Fields(command)[1:], "--help")...).Output()
			if err != nil {
				return nil, fmt.Errorf("%s --help: %w", command, err)
			}
			lines = append(append(lines, command), flagsOf(command, string(help))...)
			_, list, _ := strings.Cut(string(help), "\nAvailable Commands:\n")
			list, _, _ = strings.Cut(list, "\n\n")
			for line := range strings.Lines(list) {
				// A program's flags are recorded under its own name, and a shell's are cobra's.
				if name := strings.Fields(line)[0]; name == "help" || strings.HasSuffix(command, " completion") || slices.Contains(programs, name) {
					lines = append(lines, command+" "+name)
				} else {
					queue = append(queue, command+" "+name)
				}
			}
		}
	}
	return lines, nil
}

func flagsOf(command, help string) (lines []string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		value := ""
		if match[3] != "" {
			value = " VALUE"
		}
		for _, name := range match[1:3] {
			if name != "" {
				lines = append(lines, command+" "+name+value)
			}
		}
	}
	return lines
}
