def job(site, run, folder):
    return {
        "CHMS": [site["CHM"]],
        "ORTHO": site["ORTHO"],
        "REFERENCE": site["REFERENCE"],
        "MAX_HEIGHTS": "2, 4",
        "RESOLUTIONS": "0.1, 0.3",
        "OUTPUT": "TEMPORARY_OUTPUT",
    }
