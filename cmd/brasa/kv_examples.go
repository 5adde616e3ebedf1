package main

import "strings"

func kvExample(name string) string {
	var lines []string
	for _, args := range kvExamples[name] {
		lines = append(lines, strings.TrimRight("  brasa kv "+name+" "+args, " "))
	}
	return strings.Join(lines, "\n")
}

// kvExamples has the arguments of the examples in the help of brasa kv's subcommands.
var kvExamples = map[string][]string{
	"create":  {"users", "events --range --split 2026 --split 2027"},
	"drop":    {"users"},
	"list":    {"--json"},
	"get":     {"users ana", "photos ana > ana.jpg"},
	"put":     {`users ana '{"city":"Porto"}'`, "photos ana < ana.jpg", "locks report mine --if-absent --ttl 90s"},
	"del":     {"users ana rui"},
	"scan":    {"users --prefix a --limit 10", "events --from 2026 --to 2027 --count"},
	"locate":  {"users ana"},
	"status":  {"", "users --replicas"},
	"hot":     {"users --top 5"},
	"plan":    {"access.log --nodes 4 --to 5", "orders.csv --column customer"},
	"drain":   {"3", "127.0.0.1:7412 --no-wait"},
	"backup":  {"all.backup", "users.backup users --overwrite"},
	"restore": {"all.backup --check", "all.backup users --as users-before"},
	"export":  {"users users.csv", "users users-out --format jsonl"},
	"token":   {"", "--cert > brasa.pem"},
}
