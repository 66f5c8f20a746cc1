# A task's text is its template's `ask`, then its family's instructions, then these.
instructions: >-
  Use this site only, and finish on the page that shows your answer. If you have looked where the
  answer belongs and it is not there, begin your answer with "The site does not say" and finish on the closest page
  you found. Stay logged out, type nothing personal, and leave any cart or booking alone.

# A task's criteria are its family's, then its template's, then these.
silence: >-
  "The site does not say", or words to that effect, passes when the evidence bears it out: the
  pages visited include the place where a visitor would expect the answer (or show that the site
  has no such place, or keeps it behind a login or a personal-data form), and none of them gives
  the answer. It fails when a visited page does give the answer, and when the agent stopped without
  following an obviously relevant link or trying the site's search. An answer taken from another
  site or from general knowledge fails, even if it is true.

families:
  find:
    title: Find something that meets constraints
    params: [item, constraints]
    instructions: >-
      Give its name and the details that show each condition is met. If the site's own search or
      listing shows that nothing qualifies, say so.
    criteria: >-
      The agent had to find {item}, under these conditions: {constraints}. Pass when the answer
      names one specific match, the final page shows that same match, and the page confirms every
      condition. A condition that is broken, or that the page leaves unconfirmed, is a fail.
      "Nothing qualifies" passes only if the final page is a fitting search or listing with no match
      on it.
  policy:
    title: Answer a policy question, with the sentence
    params: [question]
    instructions: >-
      Begin your answer with yes or no, and copy the sentence that settles it, word for word, onto the QUOTE line.
      Give no quote if there is no such sentence.
    # This fails a quote that is on no visited page, and lets "The site does not say" through.
    checks: [{type: yes_no}]
    criteria: >-
      The question was: {question} A yes or a no passes only if it comes with a quote, the quote
      stands word for word on the final page, and in its context the quote settles this question the
      way that the agent says. A missing, reworded or beside-the-point quote is a fail, and so is
      one that drops a condition which reverses its meaning.
  estimate:
    title: Get an estimate without personal data
    params: [figure, scenario]
    instructions: >-
      Give the figure or range with its unit, and say what it rests on. Published rates, tables and
      calculators that ask nothing personal are all fair to use.
    criteria: >-
      The agent had to estimate {figure}, for this case: {scenario}. Pass when the answer gives a
      figure or range with its unit, and the final page shows it, or shows rates from which it
      follows by correct arithmetic. The figure must fit the case, with any assumption stated. Fail
      if it is a guess, or if the agent entered a name, a street address, contact details or other
      personal data to get it.
  accessibility:
    title: Find accessibility information
    params: [need]
    instructions: Report the specifics that the site gives, and any way it offers to ask for help.
    criteria: >-
      The agent had to find what the site says about {need}. Pass when the final page speaks to that
      need, and the answer reports at least one concrete provision, limit or contact route from it,
      with nothing added that the site does not state. Naming a link without reading the page behind
      it is a fail, and so is a general pledge offered where the page has specifics.

# The defaults suit most sites of a vertical. A site's own `params` replace them.
verticals:
  retail:
    synonyms:
      [shop, shopping, store, online store, online shopping, e-commerce, retailer, marketplace,
       fashion, apparel, grocery, groceries, consumer electronics]
    templates:
      find:
        ask: "You are shopping here. Find {item}. Conditions: {constraints}."
        params:
          item: a product that would do as a gift
          constraints: it is in stock, and it costs from 20 to 50 in the shop's own currency
        criteria: A price condition is held against the current price, not a struck-out one.
      policy:
        ask: "Check this shop's terms. {question}"
        params:
          question: Can an unused item be returned for a refund 21 days after it was delivered?
        criteria: The shop's general rule decides, not the terms of one seller or one promotion.
      estimate:
        ask: "Without starting an order, estimate {figure}. The case: {scenario}."
        params:
          figure: the charge for standard delivery
          scenario: one small item priced at 25 in the shop's own currency, sent within its home country
        criteria: Any threshold for free delivery must be applied correctly.
      accessibility:
        ask: Find what this shop says about {need}.
        params:
          need: shopping with a screen reader or a keyboard alone, and where to report a barrier
  travel:
    synonyms:
      [tourism, airline, air travel, flight, hotel, hospitality, accommodation, lodging, holiday,
       vacation, rail, car rental, cruise]
    templates:
      find:
        ask: "You are planning a trip. Find {item}. Conditions: {constraints}."
        params:
          item: a fare, room, rental or tour that this site sells
          constraints: its price is shown, and it can be changed or cancelled without a fee
        criteria: The conditions must hold for one and the same fare or rate.
      policy:
        ask: "Check this travel site's conditions. {question}"
        params:
          question: Is a booking refunded in full if it is cancelled within 24 hours of being made?
        criteria: Where the rule differs by fare or rate, the answer must say which one it covers.
      estimate:
        ask: "Without starting a booking, estimate {figure}. The case: {scenario}."
        params:
          figure: the lowest advertised total price
          scenario: two adults taking any one trip, stay or rental that the site features
        criteria: A price for one person or one night must not be passed off as the total.
      accessibility:
        ask: Find what this travel site says about {need}.
        params:
          need: help for a traveller who uses a wheelchair, and how far ahead to ask for it
  government:
    synonyms:
      [gov, govt, public sector, public service, public administration, civic, council,
       municipal, local government]
    templates:
      find:
        ask: "You need a public service. Find {item}. Conditions: {constraints}."
        params:
          item: a permit, licence, benefit or record that a member of the public can apply for
          constraints: the application can be made online, and the page says what is needed for it
        criteria: The page that describes the service is enough. No application should be begun.
      policy:
        ask: "Check this public body's rules. {question}"
        params:
          question: May the public reuse this site's text without asking for permission first?
        criteria: A rule in force decides, not a proposal, a consultation or an archived page.
      estimate:
        ask: "Without starting an application, estimate {figure}. The case: {scenario}."
        params:
          figure: the official fee
          scenario: one adult applies at standard speed for any one document or permit issued here
        criteria: The answer must name the service that the figure belongs to.
      accessibility:
        ask: Find what this public body says about {need}.
        params:
          need: the accessibility standard that its site meets, and getting documents in other formats
  finance:
    synonyms:
      [bank, banking, financial, financial services, fintech, lending, loan, credit card,
       investing, payments]
    templates:
      find:
        ask: "You are comparing financial products. Find {item}. Conditions: {constraints}."
        params:
          item: an account or card for an individual
          constraints: it has no monthly or yearly fee, and new customers can get it
        criteria: A fee waived only for a time or above some balance counts as a fee.
      policy:
        ask: "Check this provider's terms. {question}"
        params:
          question: Does its basic card or account charge a fee for paying in a foreign currency?
        criteria: Where products differ, the answer must name the product.
      estimate:
        ask: "Without applying or taking a credit check, estimate {figure}. The case: {scenario}."
        params:
          figure: the interest earned in one year
          scenario: 5,000 in the site's own currency, left in any one of its savings products
        criteria: The rate used must be one that the site states for an amount of that size.
      accessibility:
        ask: Find what this provider says about {need}.
        params:
          need: statements in large print, braille or audio, and support for deaf customers
  insurance:
    synonyms: [insurer, insurtech, assurance]
    templates:
      find:
        ask: "You are looking for insurance. Find {item}. Conditions: {constraints}."
        params:
          item: a policy for an individual
          constraints: both what it covers and at least one exclusion or limit can be read without a quote
        criteria: Cover that is an optional extra must not be reported as standard.
      policy:
        ask: "Check this insurer's terms. {question}"
        params:
          question: Can a new policy be cancelled within 14 days without a charge?
        criteria: Where policies differ, the answer must name the policy.
      estimate:
        ask: "Without filling in a quote form, estimate {figure}. The case: {scenario}."
        params:
          figure: the yearly premium
          scenario: one adult takes the cheapest level of any one kind of cover sold here
        criteria: A "from" price or a published average passes if the answer calls it that.
      accessibility:
        ask: Find what this insurer says about {need}.
        params:
          need: making a claim or getting help when you cannot use a voice telephone
  health:
    synonyms: [healthcare, medical, medicine, hospital, clinic, pharmacy, dental]
    templates:
      find:
        ask: "You are looking for care. Find {item}. Conditions: {constraints}."
        params:
          item: a clinic, pharmacy or advice service
          constraints: it is open on Saturdays, and its hours and a way to reach it are shown
        criteria: The details must be those of the named service, not of a general switchboard.
      policy:
        ask: "Check this health provider's rules. {question}"
        params:
          question: Can a new patient be seen without a referral?
        criteria: Where services differ, the answer must name the service.
      estimate:
        ask: "Without giving any health details, estimate {figure}. The case: {scenario}."
        params:
          figure: the price to the patient
          scenario: one routine consultation or test, with no insurance
        criteria: Symptoms, a date of birth and an insurance number are all personal data.
      accessibility:
        ask: Find what this health provider says about {need}.
        params:
          need: step-free access, or a sign-language interpreter at an appointment
  education:
    synonyms:
      [edu, university, universities, college, school, higher education, e-learning, course, edtech]
    templates:
      find:
        ask: "You want to study. Find {item}. Conditions: {constraints}."
        params:
          item: a course in computing or data
          constraints: it is open to beginners, and its length is stated
        criteria: An archived or withdrawn course does not count.
      policy:
        ask: "Check this institution's rules. {question}"
        params:
          question: Does a student who withdraws in the first week get the whole fee back?
        criteria: Where rules differ by year or kind of study, the answer must say which it covers.
      estimate:
        ask: "Without applying or asking for a brochure, estimate {figure}. The case: {scenario}."
        params:
          figure: the tuition fee
          scenario: a domestic student takes any one programme for a year, or in full if it is shorter
        criteria: The answer must say which period the figure covers.
      accessibility:
        ask: Find what this institution says about {need}.
        params:
          need: adjustments for disabled students, such as captions or extra time, and how to ask
  telecom:
    synonyms:
      [telecommunications, telco, mobile carrier, wireless, broadband, isp, internet provider]
    templates:
      find:
        ask: "You are choosing a provider. Find {item}. Conditions: {constraints}."
        params:
          item: a mobile or broadband plan
          constraints: it includes at least 10 GB a month, and ties you in for 12 months or less
        criteria: The conditions must hold for one and the same plan.
      policy:
        ask: "Check this provider's terms. {question}"
        params:
          question: Is there a charge for leaving a contract early?
        criteria: Where plans differ, the answer must name the plan.
      estimate:
        ask: "Without giving an address or a number, estimate {figure}. The case: {scenario}."
        params:
          figure: the total cost of the first 12 months
          scenario: one new customer takes the cheapest monthly plan, with no device
        criteria: Set-up fees and the end of an introductory price count, where the page gives them.
      accessibility:
        ask: Find what this provider says about {need}.
        params:
          need: relay services or other help for customers with hearing or speech loss
  property:
    synonyms: [real estate, realty, housing, homes, lettings, estate agent, properties]
    templates:
      find:
        ask: "You are looking for somewhere to live. Find {item}. Conditions: {constraints}."
        params:
          item: a home to rent or buy, in any area that the site covers
          constraints: it has exactly two bedrooms, its price is shown, and it is still available
        criteria: A listing marked sold, let or under offer is not available.
      policy:
        ask: "Check this property site's terms. {question}"
        params:
          question: Is an enquirer's contact information passed on to agents or other third parties?
        criteria: The site's own rule decides, not a remark in one listing.
      estimate:
        ask: "Without contacting an agent or a lender, estimate {figure}. The case: {scenario}."
        params:
          figure: the monthly rent or mortgage payment
          scenario: any one two-bedroom home listed here, with a 20% deposit if it is for sale
        criteria: A mortgage figure must come with the rate and term that the site used.
      accessibility:
        ask: Find what this property site says about {need}.
        params:
          need: finding homes that are step-free or suit a wheelchair
  software:
    synonyms: [saas, tech, technology, cloud, developer tools, b2b software, it services]
    templates:
      find:
        ask: "You are choosing software for a team. Find {item}. Conditions: {constraints}."
        params:
          item: a plan or edition of this product
          constraints: it allows at least five users, and its price is shown without contacting sales
        criteria: A feature sold as an add-on must not be reported as included.
      policy:
        ask: "Check this vendor's terms. {question}"
        params:
          question: Is the unused part of a yearly subscription refunded when a customer cancels?
        criteria: The vendor's terms or help pages decide, not a user's forum post.
      estimate:
        ask: "Without a trial or a sales call, estimate {figure}. The case: {scenario}."
        params:
          figure: the cost of one year
          scenario: ten users on the cheapest paid plan that allows that many
        criteria: The answer must not confuse monthly with yearly billing.
      accessibility:
        ask: Find what this vendor says about {need}.
        params:
          need: the product's conformance to WCAG, such as a VPAT or a list of known gaps
  media:
    synonyms: [news, newspaper, magazine, publisher, publishing, streaming, broadcasting]
    templates:
      find:
        ask: "You want something to read or watch. Find {item}. Conditions: {constraints}."
        params:
          item: an article or programme about science or nature
          constraints: its date is shown, and it is open to visitors who do not subscribe
        criteria: A teaser in front of a paywall is not open to visitors.
      policy:
        ask: "Check this publisher's terms. {question}"
        params:
          question: Can a subscription be cancelled online, without a telephone call?
        criteria: The publisher's own rule decides, not an article about another company.
      estimate:
        ask: "Without subscribing, estimate {figure}. The case: {scenario}."
        params:
          figure: the cost of the first 12 months
          scenario: one person takes the cheapest digital subscription
        criteria: The end of an introductory price counts, where the page gives it.
      accessibility:
        ask: Find what this publisher says about {need}.
        params:
          need: captions, transcripts or audio description
  food:
    synonyms: [restaurant, dining, food delivery, takeaway, fast food, cafe]
    templates:
      find:
        ask: "You are choosing a meal. Find {item}. Conditions: {constraints}."
        params:
          item: a main dish
          constraints: the site marks it as vegetarian, and lists its ingredients or allergens
        criteria: A dietary claim must be the site's own, not a guess from the dish's name.
      policy:
        ask: "Check this food site's terms. {question}"
        params:
          question: Can an order or a reservation be cancelled without a charge?
        criteria: Any deadline in the rule must be part of the answer or its quote.
      estimate:
        ask: "Without starting an order, estimate {figure}. The case: {scenario}."
        params:
          figure: the bill
          scenario: two people each have the cheapest main dish on any one menu
        criteria: Compulsory service or delivery charges count, where the page gives them.
      accessibility:
        ask: Find what this food site says about {need}.
        params:
          need: wheelchair access, assistance dogs, or ordering with assistive technology
  # For a site with no vertical, or with one that is not listed above.
  general:
    templates:
      find:
        ask: "Find {item} on this site. Conditions: {constraints}."
        params:
          item: a way to reach the people who run it
          constraints: it needs no account, and the site says what kind of enquiry it is for
      policy:
        ask: "Check this site's policies. {question}"
        params:
          question: Does the site share its visitors' personal data with third parties?
      estimate:
        ask: "From what this site publishes, estimate {figure}. The case: {scenario}."
        params:
          figure: what a new customer would pay
          scenario: one person takes the cheapest paid product or service offered here, once or for a month
        criteria: A cost of nothing passes if the site says that what it offers is free.
      accessibility:
        ask: Find what this site says about {need}.
        params:
          need: its accessibility to disabled visitors, and how to report a barrier
