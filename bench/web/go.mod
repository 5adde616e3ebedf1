module github.com/brasa-engine/brasa/bench/web

go 1.27

require (
	github.com/chromedp/cdproto v0.162.7 // indirect
	github.com/go-json-experiment/json v0.0.0-20260213210345-44df1a37e875 // indirect
)

require (
	github.com/brasa-engine/brasa/test/browser v0.0.0
	github.com/chromedp/chromedp v0.25.0
)

replace github.com/brasa-engine/brasa/test/browser => ../../test/browser
