def test_the_docs_load_from_this_server_alone_and_break_no_rule_of_the_csp(live_server, page):
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.goto(f"{live_server.url}/api/v1/docs/")
    page.get_by_text("/api/v1/studies/").first.wait_for()
    assert [url for url in requested if not url.startswith((live_server.url, "data:"))] == []
    assert complaints == []
