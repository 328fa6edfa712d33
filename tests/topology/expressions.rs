//! The expressions of templates, and their limits.

use proptest::prelude::*;

use crate::sample::*;

/// A template that has the text as the metadata of its one queue.
fn template_with(text: &str, variables: Value) -> Value {
    json!({ "variables": variables, "resources": [queue("shop/q", json!({ "userMetadata": text }))] })
}

fn value_of(text: &str, variables: Value) -> Result<String> {
    let shop = applied(&Topology::parse(template_with(text, variables).to_string())?)?;
    Ok(shop.get_queue("q")?.user_metadata().unwrap_or_default().to_owned())
}

fn variables() -> Value {
    json!({
        "list": [3, 1, 2],
        "object": { "b": { "x": 1 }, "A": "text" },
        "nothing": null,
        "partly": { "known": 1, "secret": "[listKeys('id', '2021-11-01').key]" },
        "copy": [{ "name": "made", "count": 2, "input": "[copyIndex('made', 5)]" }],
        "keyed": { "[concat('k', 1)]": true },
    })
}

const RESULTS: &[(&str, &str)] = &[
    ("concat('a', 1, 'it''s')", "a1it's"),
    ("concat(variables('list'), createArray(4))", "[3,1,2,4]"),
    ("format('{1}-{0}{{}}{2:D3}/{2:00}/{3}', 'a', 'b', 7, true())", "b-a{}007/07/True"),
    ("TOUPPER( trim(' a ') )", "A"),
    ("toLower('AB')", "ab"),
    ("split('a,b;;c', createArray(',', ';'))", r#"["a","b","","c"]"#),
    ("split('a--b---c', '--')[2]", "-c"),
    ("join(variables('list'), '+')", "3+1+2"),
    ("replace('a.b.c', '.', '--')", "a--b--c"),
    ("substring('abcdef', 1, 3)", "bcd"),
    ("padLeft(7, 3, '0')", "007"),
    (
        "createArray(take('abc', 2), skip('abc', 2), take('abc', 9), skip('abc', -1))",
        r#"["ab","c","abc","abc"]"#,
    ),
    ("createArray(take(variables('list'), 1), skip(variables('list'), 2))", "[[3],[2]]"),
    (
        "createArray(first('abc'), last('abc'), last(variables('list')), first(createArray()))",
        r#"["a","c",2,null]"#,
    ),
    ("createArray(startsWith('Abc', 'aB'), endsWith('abc', 'b'))", "[true,false]"),
    (
        "createArray(contains('Abc', 'a'), contains(variables('object'), 'a'), contains(variables('list'), 2))",
        "[false,true,true]",
    ),
    (
        "createArray(indexOf('aBab', 'b'), lastIndexOf('aBab', 'B'), indexOf(variables('list'), 9))",
        "[1,3,-1]",
    ),
    (
        "createArray(length('äb'), length(variables('object')), empty(null()), empty('a'))",
        "[2,2,true,false]",
    ),
    (
        "createArray(add(1, 2), sub(1, 2), mul(2, 3), div(7, 2), mod(7, 2), int('12'))",
        "[3,-1,6,3,1,12]",
    ),
    ("createArray(min(variables('list')), max(1, 5, 2))", "[1,5]"),
    (
        "createArray(less(1, 2), lessOrEquals(2, 2), greater(2, 2), greaterOrEquals(1, 2))",
        "[true,true,false,false]",
    ),
    (
        "createArray(and(true(), false()), or(false(), true()), not(true()), bool('TRUE'), bool(0))",
        "[false,true,false,true,false]",
    ),
    (
        "createArray(equals('a', 'A'), equals(json('{\"a\":1,\"b\":2}'), json('{\"b\":2,\"a\":1}')))",
        "[false,true]",
    ),
    ("if(equals(variables('nothing'), null()), 'yes', div(1, 0))", "yes"),
    (
        "coalesce(tryGet(variables('object'), 'missing', 'deeper'), tryGet(variables('object'), 'b', 'x'))",
        "1",
    ),
    (
        "createArray(tryGet(variables('list'), 3), indexFromEnd(variables('list'), 1), tryIndexFromEnd(variables('list'), 4))",
        "[null,2,null]",
    ),
    ("intersection(variables('object'), createObject('A', 'text', 'b', 1))", r#"{"A":"text"}"#),
    ("variables('OBJECT').B['X']", "1"),
    (
        "createArray(range(4, 2), array(1), array(createArray(1)), flatten(createArray(range(0, 1), range(5, 1))))",
        "[[4,5],[1],[1],[0,5]]",
    ),
    (
        "createArray(union(variables('list'), range(0, 2)), intersection(variables('list'), range(0, 3)))",
        "[[3,1,2,0],[1,2]]",
    ),
    (
        "union(variables('object'), createObject('b', createObject('y', 2)))",
        r#"{"A":"text","b":{"x":1,"y":2}}"#,
    ),
    (
        "shallowMerge(createArray(variables('object'), createObject('b', createObject('y', 2)))).b",
        r#"{"y":2}"#,
    ),
    (
        "createArray(objectKeys(variables('object')), items(variables('object'))[0])",
        r#"[["A","b"],{"key":"A","value":"text"}]"#,
    ),
    (
        "map(variables('list'), lambda('n', 'i', mul(lambdaVariables('n'), lambdaVariables('i'))))",
        "[0,1,4]",
    ),
    ("filter(variables('list'), lambda('n', greater(lambdaVariables('n'), 1)))", "[3,2]"),
    (
        "sort(variables('list'), lambda('a', 'b', less(lambdaVariables('a'), lambdaVariables('b'))))",
        "[1,2,3]",
    ),
    (
        "reduce(variables('list'), 10, lambda('s', 'n', sub(lambdaVariables('s'), lambdaVariables('n'))))",
        "4",
    ),
    (
        "toObject(range(0, 2), lambda('n', string(lambdaVariables('n'))), lambda('n', 'v'))",
        r#"{"0":"v","1":"v"}"#,
    ),
    ("mapValues(createObject('a', 1), lambda('v', add(lambdaVariables('v'), 1)))", r#"{"a":2}"#),
    ("createArray(variables('made'), variables('keyed'))", r#"[[5,6],{"k1":true}]"#),
    ("createArray(variables('partly').known, length(variables('partly')))", "[1,2]"),
    (
        "createArray(resourceGroup().name, resourceGroup().location, deployment().name)",
        r#"["hearthbus","local","hearthbus"]"#,
    ),
    ("subscription().subscriptionId", "00000000-0000-0000-0000-000000000000"),
    (
        "resourceId('s', 'g', 'Microsoft.A/b/c/', 'x', 'y')",
        "/subscriptions/s/resourceGroups/g/providers/Microsoft.A/b/x/c/y",
    ),
    (
        "extensionResourceId(subscriptionResourceId('s', 'M.A/b', 'x'), 'M.C/d', 'y')",
        "/subscriptions/s/providers/M.A/b/x/providers/M.C/d/y",
    ),
    // A directory of data is tied to its namespace's name, so this may never change.
    ("uniqueString(resourceGroup().id)", "f6g7mypdzv7qe"),
];

#[test]
fn each_function_gives_its_result() {
    for (expression, expected) in RESULTS {
        let text = format!("[string({expression})]");
        assert_eq!(value_of(&text, variables()).unwrap(), *expected, "{expression}");
    }
}

#[test]
fn only_a_string_in_single_brackets_is_an_expression() {
    for (written, meant) in [("[[a]", "[a]"), ("[a] = 1", "[a] = 1"), ("1 = [a]", "1 = [a]")] {
        assert_eq!(value_of(written, json!({})).unwrap(), meant);
    }
}

#[test]
fn what_cannot_be_worked_out_is_named_with_its_place() {
    let cases = [
        ("[utcNow()]", "in utcNow(), hearthbus has no such function offline"),
        ("[reference('vault').uri]", "only Azure knows the state of 'vault'"),
        ("[resourceGroup().nothing]", "an object has no part 'nothing'"),
        (
            "[coalesce(tryGet(resourceGroup(), 'tags', 'stage'), 'test')]",
            "only Azure knows its 'tags'",
        ),
        ("[variables('list')[3]]", "a list has no part '3'"),
        ("[variables('missing')]", "no variable 'missing'"),
        ("[parameters('missing')]", "no parameter 'missing'"),
        ("[toLower(1)]", "in toLower(), it needs a text, not '1'"),
        ("[toLower()]", "wrong number of arguments"),
        ("[div(1, 0)]", "divides by zero"),
        ("[less('a', 'b')]", "it needs a number"),
        ("[format('{0:N2}', 1)]", "cannot fill {0:N2}"),
        ("[substring('a', 0, 2)]", "past the end"),
        ("[copyIndex()]", "in no such loop"),
        ("[fail('no')]", "the template says 'no'"),
        ("[concat('a]", "a quote is not closed"),
        ("[concat('a' 'b')]", "expected ',' or ')' at"),
        ("[concat('a') x]", "expected its end"),
        ("[a] = [b]", "expected '('"),
    ];
    for (text, cause) in cases {
        let place = "line 6, $.resources[0].properties.userMetadata";
        assert_has(&refusal(template_with(text, variables())), &[place, text, cause]);
    }
}

#[test]
fn an_unknown_part_spoils_whatever_reads_it() {
    for text in [
        "[variables('partly').secret]",
        "[string(variables('partly'))]",
        "[coalesce(variables('partly').secret, 'a')]",
    ] {
        assert_has(
            &refusal(template_with(text, variables())),
            &["$.variables.partly.secret", "listKeys"],
        );
    }
}

#[test]
fn a_variable_cannot_need_itself() {
    let circle = json!({ "a": "[variables('b')]", "b": "[variables('A')]" });
    assert_has(&refusal(template_with("[variables('a')]", circle)), &["depends on itself"]);
}

/// Variables from `v0` to `v{count}`, each made of the one before.
fn chain(count: usize, expression: &str) -> Value {
    let mut variables = json!({ "v0": "text" });
    for n in 1..=count {
        variables[format!("v{n}")] =
            expression.replace('@', &format!("variables('v{}')", n - 1)).into();
    }
    template_with(&format!("[string(variables('v{count}'))]"), variables)
}

#[test]
fn a_value_cannot_grow_without_end() {
    for expression in
        ["[concat(@, @)]", "[createArray(@, @)]", "[replace(@, 't', @)]", "[format('{0}{0}', @)]"]
    {
        assert_has(&refusal(chain(30, expression)), &["at most 4 MiB"]);
    }
    for text in ["[padLeft('a', 9000000000)]", "[join(range(0, 10000), padLeft('', 4000000))]"] {
        assert_has(&refusal(template_with(text, json!({}))), &["at most 4 MiB"]);
    }
}

#[test]
fn nothing_nests_without_end() {
    assert_has(&refusal(chain(2000, "[@]")), &["more than 160 levels"]);
    let nested = format!("[{}1{}]", "not(".repeat(4000), ")".repeat(4000));
    assert_has(&refusal(template_with(&nested, json!({}))), &["deeper than 64"]);
    let wrapped =
        "[string(reduce(range(0, 200), 1, lambda('s', createArray(lambdaVariables('s')))))]";
    assert_has(&refusal(template_with(wrapped, json!({}))), &["at most 128 levels"]);
}

#[test]
fn the_work_on_one_template_is_limited() {
    let text = "[map(range(0, 10000), lambda('n', length(toLower(variables('long')))))]";
    let template = template_with(text, json!({ "long": "[padLeft('', 1000000)]" }));
    assert_has(&refusal(template), &["over 256 MiB"]);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_damaged_expression_never_panics(
        case in prop::sample::select(RESULTS),
        position: prop::sample::Index,
        insertion in "[-0-9'(),.\\[\\]{}ä ]{0,2}",
        removed in 0..3usize,
    ) {
        let mut characters: Vec<char> = case.0.chars().collect();
        let start = position.index(characters.len());
        characters.splice(start..characters.len().min(start + removed), insertion.chars());
        let text = format!("[string({})]", String::from_iter(characters));
        if let Err(error) = value_of(&text, variables()) {
            prop_assert!(error.to_string().contains("line 1, $."), "{error}");
        }
    }
}
