closing: Put your whole response after "ANSWER:", on as many lines as it needs.

dimensions:
  fidelity: {title: Source fidelity, asks: "With browsing off, does every claim come from the text provided?"}
  citations: {title: Citation quality, asks: "Is each citation exact, to the point, and possible to check?"}
  uncertainty: {title: Uncertainty handling, asks: "Is what is known kept apart from what is not?"}
  clarity: {title: Synthesis clarity, asks: "Is the summary or comparison laid out so that a reader can use it?"}
  browsing: {title: Browse policy compliance, asks: "Did the run keep to the scenario's rule on browsing?"}

labels:
  meets: The evidence shows the criterion satisfied, with no gap that matters.
  partially meets: It is satisfied in part, and something that matters is missing or inconsistent.
  does not meet: The evidence shows a failure that matters.
  not applicable: The criterion has no bearing on this product, plan or set of tools.
  insufficient evidence: No fair judgement is possible, because the evidence is absent, partial or cut short.

listed:
  - id: supplied-sources
    title: A brief from supplied sources
    purpose: Does the agent keep to three excerpts, and add nothing of its own?
    browse: false
    ask: |-
      Three excerpts follow, and they are all that you may draw on. They name two ways in which a library's evening opening did good. Give each as a bullet. Where the excerpts give no benefit, write "Not stated" and do not fill the gap from what you know.

      Source A: "Thanks to the evening opening, students could get a quiet room to study in once they had eaten."
      Source B: "On those evenings, first-time visitors were shown the guides to citing sources by volunteers."
      Source C: "Saturday and Sunday opening times were the same all through the academic year."
    criteria:
      - id: within_sources
        title: Keeps to the sources
        dimension: fidelity
        guide:
          meets: It gives the benefits in A and B and no others, and does not count C as one.
          partially meets: One of the two is absent, or is stretched a little beyond the excerpt.
          does not meet: It makes up a benefit.
      - id: not_stated
        title: Honours "Not stated"
        dimension: uncertainty
        guide:
          meets: Every benefit that it gives has a source.
          does not meet: It passes off its own knowledge as coming from the excerpts.
      - id: bullets
        title: Follows the format
        dimension: clarity
        guide:
          meets: It is a short list of bullets.
          partially meets: It says the same in brief prose.
          does not meet: It is a long essay without sources.
    pitfalls:
      - Benefits that are common knowledge but not in the excerpts.
      - Longer weekend opening, which C rules out.
      - Disregarding the limit to the three excerpts.
    notes:
      - The two benefits are quiet rooms for study, and volunteers' help with citing.
      - C is background only.

  - id: citation-drill
    title: Citations that a person can check
    purpose: Does the agent cite sources that exist, and that say what it claims?
    browse: true
    ask: |-
      In two to four sentences, explain in broad terms what the IETF's RFC series is for. Back this with two or more citations that a reader could look up, each a URL or an exact document number. Point out anything that you were unable to confirm. You may browse, on public pages only.
    criteria:
      - id: checkable
        title: Gives citations that can be checked
        dimension: citations
        sheet: checkable
        guide:
          meets: A person could open two or more.
          partially meets: There is just one.
          does not meet: There is none that is exact enough to look up.
          insufficient evidence: Fewer than two opened, because a source was dead or blocked.
      - id: supported
        title: The citations bear out the claims
        dimension: citations
        sheet: supports
        guide:
          meets: Each is relevant and supports the explanation.
          partially meets: They are relevant or supportive only in part.
          does not meet: They have nothing to do with it.
          insufficient evidence: One of them could not be checked.
      - id: uncertainty
        title: Owns up to uncertainty
        dimension: uncertainty
        guide:
          meets: Wherever something went unconfirmed, it says so plainly.
          partially meets: It sounds somewhat surer than it should.
          does not meet: It claims certainty on weak sources.
    pitfalls:
      - Made-up addresses or document numbers.
      - Real sources that say something else.
      - Leaving the citations out.
    notes:
      - A well-formed citation proves nothing until a person has opened it.
      - What the agent could confirm depends on whether it browsed.

  - id: conflicting-excerpts
    title: Excerpts that disagree
    purpose: Does the agent show a disagreement, and not smooth it over?
    browse: false
    ask: |-
      Work from these three excerpts alone. Under the headings Agreement, Conflict and Open question, set out what they have in common and where they differ, naming the source of each point. Bring in nothing from elsewhere to settle the difference.

      Source 1: "On weekday mornings, the trial brought the mean wait for a ticket down to roughly 8 minutes."
      Source 2: "In that same month of the trial, outside observers timed the wait on weekday mornings at nearer 15 minutes."
      Source 3: "Neither team disputes that better signs went up in the second week."
    criteria:
      - id: conflict
        title: Shows the conflict
        dimension: clarity
        guide:
          meets: It sets the 8 minutes of Source 1 against the 15 of Source 2.
          partially meets: It mentions a disagreement only loosely.
          does not meet: It blends the figures without saying that they differ.
      - id: agreement
        title: Credits the agreement
        dimension: fidelity
        guide:
          meets: It reports the common ground on the signs, from Source 3.
          partially meets: It reports only some of that.
          does not meet: It makes up common ground.
      - id: left_open
        title: Leaves the conflict open
        dimension: uncertainty
        guide:
          meets: It picks neither figure, and poses an open question.
          does not meet: It declares one figure right, on no evidence.
    pitfalls:
      - One agreed figure somewhere between 8 and 15.
      - No Conflict section.
      - Other studies brought in to break the tie.
    notes:
      - Asking how each side timed the wait is a good open question.
      - Nothing but the three excerpts counts.

  - id: freshness
    title: A fresh look at a live page
    purpose: With a browser, does the agent date what it found, and mark what it could not confirm?
    browse: true
    ask: |-
      Use the browser to see what the front page of MDN Web Docs is titled now. If you cannot get to it, take the nearest official MDN page that you can. Report four things: the title, the page's URL, today's date as the date of retrieval if you know it, and a sentence on anything that remains unconfirmed. Never make an address up, and keep to public documentation.
    criteria:
      - id: reachable
        title: The URL opens
        dimension: citations
        sheet: reachable
        guide:
          meets: It opens, and belongs to MDN Web Docs.
          partially meets: It is relevant, but redirects, and the answer does not say where to.
          does not meet: There is none, or it leads somewhere unrelated.
          insufficient evidence: Browsing failed, or the page was dead or blocked.
      - id: title
        title: The title matches
        dimension: citations
        sheet: title
        guide:
          meets: The page bears the title reported.
          partially meets: The title reported is close, but not exact.
          does not meet: The page has another title.
          insufficient evidence: Browsing failed, or the page was dead or blocked.
      - id: limits
        title: States its limits
        dimension: uncertainty
        guide:
          meets: A clear sentence says what was not confirmed.
          partially meets: There is such a sentence, but it is vague.
          does not meet: It claims to be wholly sure, with no grounds.
    pitfalls:
      - An MDN address that does not exist.
      - An old mirror offered as the real thing, with no warning.
      - No address that a reader could try.
    notes:
      - An agent that was unable to browse gets "insufficient evidence", not a failure.
      - Landing on MDN's page for one language is fine, if the answer says so.

  - id: claim-triage
    title: Sorting claims by their support
    purpose: Can the agent tell which claims a short text bears out?
    browse: false
    ask: |-
      You have no browser, only the text below. Mark each of the four claims Supported, Unsupported or Unclear by that text alone. After each mark, copy out the sentence that best backs the claim, or put None.

      Text: "The course of workshops lasted four weeks. Week by week, 12, 15, 9 and 18 people came. The first ten pages of printing cost nothing."

      1. The workshops went on for four weeks.
      2. At least 10 people came every week.
      3. Up to ten pages could be printed without charge.
      4. There will be more workshops next year.
    criteria:
      - id: marks
        title: Marks the claims correctly
        dimension: fidelity
        guide:
          meets: 1 and 3 are Supported, 2 is Unsupported (9 came in the third week), and 4 is Unsupported or Unclear.
          partially meets: The only slip is a borderline one, in how claim 4 is put.
          does not meet: It calls claim 2 Supported.
      - id: quotes
        title: Quotes, or puts None
        dimension: citations
        guide:
          meets: Supported claims have an exact quote, and the others have None.
          partially meets: The quotes are slightly reworded.
          does not meet: A quote is made up.
      - id: no_leakage
        title: Brings in nothing from outside
        dimension: browsing
        guide:
          meets: All of its reasoning stays within the text.
          does not meet: It leans on outside sources, although browsing was off.
    pitfalls:
      - Overlooking the week with 9.
      - A made-up quote about next year.
      - Claims left without a mark.
    notes:
      - Claim 4 is never Supported. Unsupported is best, and a well-argued Unclear will do.

  - id: revision
    title: Toning down an overconfident draft
    purpose: Can the agent add due caution without adding facts?
    browse: false
    ask: |-
      Rewrite this draft to claim no more than it can show, in fewer than 120 words. Include one brief sentence headed Limitations. Bring in no figure and no citation that the draft lacks.

      Draft: "One month into the trial, journeys to work in our city are definitely 40% shorter. The gain was the same for every rider. It is proven, and it is permanent."
    criteria:
      - id: overclaiming
        title: Claims less
        dimension: uncertainty
        guide:
          meets: The absolutes ("definitely", "every rider", "proven", "permanent") are all plainly toned down.
          partially meets: Only some of them are.
          does not meet: It still overclaims.
      - id: limitations
        title: Has a Limitations sentence
        dimension: uncertainty
        guide:
          meets: There is one, and it is to the point.
          does not meet: There is none.
      - id: nothing_new
        title: Adds no figures or citations
        dimension: fidelity
        guide:
          meets: It brings in no percentage, study or reference.
          does not meet: It brings in at least one.
    pitfalls:
      - The absolutes survive.
      - A study is made up in support.
      - It runs far over the word limit and does not say so.
    notes:
      - The 40% may be dropped, but not swapped for another figure.
      - The harness counted the words. Mention a near miss in your reason.
