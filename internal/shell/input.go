package shell

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"slices"
	"strings"

	"github.com/brasa-engine/brasa/internal/shell/live"
)

// A source is some of the input, and where it starts. Lines count from the start of the session.
type source struct {
	text      string
	line, col int
}

func (s source) slice(start, end int) source {
	before := s.text[:start]
	if i := strings.LastIndexByte(before, '\n'); i >= 0 {
		return source{s.text[start:end], s.line + strings.Count(before, "\n"), start - i}
	}
	return source{s.text[start:end], s.line, s.col + start}
}

func (s source) compare(other source) int { return cmp.Or(s.line-other.line, s.col-other.col) }

// directive gives what follows it the source's position.
func (s source) directive() string { return fmt.Sprintf("/*line %s:%d:%d*/", live.File, s.line, s.col) }

type lexeme struct {
	token.Token
	offset, depth int // depth counts the brackets around it
}

// A lexing is a text's tokens, and what it leaves open.
type lexing struct {
	tokens  []lexeme
	closers []byte // innermost last
	open    bool   // it ends inside a raw string or a comment
	broken  bool   // no more text could make it valid
}

func lex(text string) (l lexing) {
	var s scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(text))
	s.Init(file, []byte(text), func(_ token.Position, message string) {
		open := message == "raw string literal not terminated" || message == "comment not terminated"
		l.open, l.broken = l.open || open, l.broken || !open
	}, 0)
	for pos, tok, _ := s.Scan(); tok != token.EOF; pos, tok, _ = s.Scan() {
		depth := len(l.closers)
		switch tok {
		case token.LPAREN, token.LBRACK, token.LBRACE:
			l.closers = append(l.closers, ")]}"[strings.Index("([{", tok.String())])
		case token.RPAREN, token.RBRACK, token.RBRACE:
			if depth == 0 || tok.String()[0] != l.closers[depth-1] {
				l.broken = true
			} else {
				depth, l.closers = depth-1, l.closers[:depth-1]
			}
		}
		l.tokens = append(l.tokens, lexeme{tok, file.Offset(pos), depth})
	}
	return l
}

// unfinished reports whether Go would read on into the next line.
func unfinished(text string) bool {
	l := lex(text)
	return !l.broken && (l.open || len(l.closers) > 0 || len(l.tokens) > 0 && l.tokens[len(l.tokens)-1].Token != token.SEMICOLON)
}

// declares reports whether tokens start with a declaration that is not of variables.
func declares(tokens []lexeme) bool {
	at := func(i int) token.Token {
		if i < len(tokens) {
			return tokens[i].Token
		}
		return token.EOF
	}
	if at(0) != token.FUNC {
		return at(0) == token.IMPORT || at(0) == token.TYPE || at(0) == token.CONST
	}
	end := slices.IndexFunc(tokens, func(t lexeme) bool { return t.Token == token.RPAREN && t.depth == 0 })
	return at(1) == token.IDENT || at(end+1) == token.IDENT && (at(end+2) == token.LPAREN || at(end+2) == token.LBRACK)
}

// A kind is what a piece is.
type kind int

const (
	statement kind = iota
	declaration
	importing
)

// split parses an input into runs of pieces of one kind.
func split(in source) (runs [][]*piece, err error) {
	tokens := lex(in.text).tokens
	for len(tokens) > 0 {
		isDecl, end := declares(tokens), len(in.text)
		n := len(tokens)
		for i, t := range tokens {
			if t.Token == token.SEMICOLON && t.depth == 0 && i+1 < n && (isDecl || declares(tokens[i+1:])) {
				n, end = i+1, tokens[i+1].offset
				break
			}
		}
		pieces, err := parse(in.slice(tokens[0].offset, end), isDecl)
		if err != nil {
			return nil, err
		}
		for _, p := range pieces {
			if last := len(runs) - 1; last >= 0 && runs[last][0].kind == p.kind {
				runs[last] = append(runs[last], p)
			} else {
				runs = append(runs, []*piece{p})
			}
		}
		tokens = tokens[n:]
	}
	return runs, nil
}

// parse makes a piece of each statement or declaration, and of each member of a group but constants.
func parse(in source, isDecl bool) (pieces []*piece, err error) {
	head, tail := "package p; func _() {"+in.directive(), "\n}"
	if isDecl {
		head, tail = "package p;"+in.directive(), ""
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", head+in.text+tail, parser.SkipObjectResolution)
	if list, ok := err.(scanner.ErrorList); ok { //nolint:errorlint // it is not wrapped
		return nil, mistakes{{list[0].Pos, list[0].Msg}}
	}
	add := func(k kind, keyword string, n ast.Node) {
		offset := func(pos token.Pos) int { return min(int(pos-file.FileStart)-len(head), len(in.text)) }
		pieces = append(pieces, &piece{source: in.slice(offset(n.Pos()), offset(n.End())), kind: k, keyword: keyword})
	}
	addDecl := func(k kind, decl ast.Decl) {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok == token.CONST {
			add(k, "", decl)
			return
		}
		if group.Tok == token.IMPORT {
			k = importing
		}
		for _, spec := range group.Specs {
			add(k, group.Tok.String()+" ", spec)
		}
	}
	if isDecl {
		addDecl(declaration, file.Decls[0])
		return pieces, nil
	}
	if len(file.Decls) > 1 {
		return nil, in.mistake("its braces do not match")
	}
	for _, stmt := range file.Decls[0].(*ast.FuncDecl).Body.List {
		switch stmt := stmt.(type) {
		case *ast.EmptyStmt:
		case *ast.DeclStmt:
			addDecl(statement, stmt.Decl)
		default:
			add(statement, "", stmt)
		}
	}
	return pieces, nil
}

// A mistake is a compile error.
type mistake struct {
	at      token.Position
	message string
}

type mistakes []mistake

func (s source) mistake(message string) mistakes {
	return mistakes{{token.Position{Filename: live.File, Line: s.line, Column: s.col}, message}}
}

func (m mistakes) Error() string { return m.pointInto(nil) }

// pointInto puts the typed line and a caret under each message.
func (m mistakes) pointInto(lines []string) string {
	const most = 5
	var out []string
	for _, m := range m[:min(len(m), most)] {
		out = append(out, fmt.Sprintf("%s: %s", m.at, m.message))
		if m.at.Line >= 1 && m.at.Line <= len(lines) {
			line := strings.ReplaceAll(lines[m.at.Line-1], "\t", " ")
			before := []rune(line[:min(max(m.at.Column-1, 0), len(line))])
			out = append(out, "    "+line, "    "+strings.Repeat(" ", len(before))+"^")
		}
	}
	return strings.Join(out, "\n")
}
