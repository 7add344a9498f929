package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// flagLine matches a flag's short name, its name and the placeholder for its value.
var flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S)?`)

// commandLines returns a line for each command and flag that --help shows.
func commandLines(bin string, programs []string) (lines []string, _ error) {
	for _, program := range programs {
		// A program's own help names its other commands, in a list or in passing.
		others := regexp.MustCompile(`(?m)(?:^  |see )` + program + ` ([a-z]+) `)
		seen := map[string]bool{}
		for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
			command := strings.TrimSpace(program + " " + queue[0])
			help, err := exec.Command(filepath.Join(bin, program), strings.Fields(queue[0]+" --help")...).Output()
			if err != nil {
				return nil, fmt.Errorf("%s --help: %w", command, err)
			}
			lines = append(append(lines, command), flagsOf(command, string(help))...)
			for _, match := range others.FindAllStringSubmatch(string(help), -1) {
				if !seen[match[1]] {
					seen[match[1]], queue = true, append(queue, match[1])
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
